"""lineate timed beside its peers. Needs Linux and the `bench` extra; run from the repository."""

import os

# These would hold OpenBLAS to another processor's kernels. It reads them as NumPy is imported,
# which is after this, and child processes inherit their absence.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
