/* Versions of OpenCL's mathematical functions that a CPU's compiler can vectorise. */
