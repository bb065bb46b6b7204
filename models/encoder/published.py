"""The encoders that shipped versions have used. Reading this needs no torch."""

DEFAULT_ENCODER = "ibm-granite/granite-embedding-small-english-r2"
EARLIER_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The default encoder gives even unrelated questions of one site a cosine above this.
LEAST_COSINE = 0.7

# A bare name means the latest commit, so a change on the Hub would silently move every score.
COMMITS = {
    DEFAULT_ENCODER: "2ab6fa8ea2d674564defd37171ae19079b864b33",
    EARLIER_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}
