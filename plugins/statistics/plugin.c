/* The list of the statistics filters. */
#include "statistics.h"

CLF_PLUGIN(&project_filter, &stats_filter, &rescale_filter, &threshold_filter, &summarize_filter,
           &project_finish_filter, &stats_table_filter, &count_samples_filter,
           &rescale_levels_filter, &threshold_otsu_filter, &threshold_find_filter,
           &apply_levels_filter);
