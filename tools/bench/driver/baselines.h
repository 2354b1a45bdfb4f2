/* What the benchmark must know about the kernels of its own plugin, baselines.c. */
#ifndef CLF_BENCH_BASELINES_H
#define CLF_BENCH_BASELINES_H

/* For each sample, `bench_multiply_add` does this many independent chains of multiply-adds, each
 * of this length. */
enum { MULTIPLY_ADD_CHAINS = 12, MULTIPLY_ADD_ROUNDS = 1024 };

#endif
