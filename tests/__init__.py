import os

# Before NumPy loads. On busy cores its threads wait for each other, which takes four times as long.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
