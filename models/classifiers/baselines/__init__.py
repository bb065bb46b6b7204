"""The papers' models, ASIM as it was published among them."""
