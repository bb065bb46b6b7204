"""The kinds of pair model. Each is imported only when it is used."""

from dataclasses import dataclass

from models.errors import BadInput

ASIM, ASIM_PAPER, AUTO = "asim", "asim-paper", "auto"
ABLATIONS = ("fusion", "shortcuts", "attention")


@dataclass(frozen=True)
class Kind:
    module: str
    name: str
    most_classes: int
    reads_word_vectors: bool


# The one place that names them. Quickest to train first.
KINDS = {
    "jaccard": Kind("models.classifiers.baselines.jaccard", "Jaccard", 2, False),
    "softsvm": Kind("models.classifiers.baselines.softsvm", "SoftSvm", 4, True),
    "dcnn": Kind("models.classifiers.baselines.dcnn", "Dcnn", 2, False),
    "dotbilstm": Kind("models.classifiers.baselines.dotbilstm", "DotBiLstm", 4, True),
    "svm": Kind("models.classifiers.baselines.svm", "Svm", 2, True),
    ASIM: Kind("models.classifiers.asim.model", "AsimModel", 4, False),
    ASIM_PAPER: Kind("models.classifiers.baselines.asim_paper", "PaperAsim", 4, True),
}


@dataclass(frozen=True)
class Recipe:
    """What a person chooses about training. None leaves it to the kind and the data."""

    kind: str = ASIM
    classes: int | None = None
    without: tuple[str, ...] = ()
    vectors: str | None = None
    epochs: int | None = None
    patience: int = 3
    seed: int = 0
    from_scratch: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "without", tuple(sorted(set(self.without))))
        if self.kind not in KINDS:
            raise BadInput(f"There is no model {self.kind}. Choose from {', '.join(KINDS)}.")
        if self.classes not in (None, 2, 4):
            raise BadInput(f"A model has 2 classes or 4, not {self.classes}.")
        if unknown := set(self.without) - set(ABLATIONS):
            raise BadInput(f"There is no layer {min(unknown)}. Choose from {', '.join(ABLATIONS)}.")

    @property
    def label(self) -> str:
        return f"{self.kind} without {', '.join(self.without)}" if self.without else self.kind
