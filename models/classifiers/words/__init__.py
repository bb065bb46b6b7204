"""Tokens, stems and word vectors, for the models that read without the encoder."""
