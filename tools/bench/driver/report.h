/* The Markdown report that clfilter-bench prints, and that publish.py reads. */
#ifndef CLF_BENCH_REPORT_H
#define CLF_BENCH_REPORT_H

#include "results.h"

/* Prints the device, its ceilings and the table's head. The copy must have been measured. */
void print_heading(const results *all);

/* Judges one measured workload, and prints its row. */
void print_row(const results *all, const workload *work);

/* Prints the peers' versions and the notes. Fails if any of clfilter's answers was wrong. */
clf_status finish_report(const results *all, clf_error *err);

#endif
