import os
import sys

if sys.platform == "darwin":
    # There torch, FAISS and LightGBM each bring their own OpenMP. The second refuses to start,
    # and their worker threads crash one another. This must be set before any of them loads.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
