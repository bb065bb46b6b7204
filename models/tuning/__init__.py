"""Trains the encoder and ASIM together, which is how the shipped ones are made."""
