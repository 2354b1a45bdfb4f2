/* Reads and writes the text that results.h describes. */
#include "results.h"

#include "os/os.h"

#include <errno.h>
#include <string.h>

const measurement *row_of(const results *all, const workload *work)
{
    return &all->rows[work - workloads];
}

void add_baseline(measurement *row, const char *name, double seconds)
{
    baseline_timing *baseline = &row->baselines[row->baseline_count++];
    snprintf(baseline->name, sizeof baseline->name, "%s", name);
    baseline->seconds = seconds;
}

/* This is a position among the fields of one line. */
typedef struct fields {
    char *rest; /* NULL after the last field */
    bool is_malformed;
} fields;

static const char *next_text(fields *line)
{
    char *field = line->rest;
    if (!field) {
        line->is_malformed = true;
        return "";
    }
    line->rest = strchr(field, '\t');
    if (line->rest)
        *line->rest++ = '\0';
    return field;
}

static double next_number(fields *line)
{
    const char *field = next_text(line), *end;
    const double number = os_parse_double(field, &end);
    line->is_malformed |= end == field || *end != '\0';
    return number;
}

static bool read_device(fields *line, results *all)
{
    all->is_gpu = strcmp(next_text(line), "gpu") == 0;
    snprintf(all->device, sizeof all->device, "%s", next_text(line));
    snprintf(all->driver, sizeof all->driver, "%s", next_text(line));
    const double units = next_number(line);
    const bool is_plausible = units >= 1 && units <= INT16_MAX;
    all->compute_units = is_plausible ? (int)units : 0;
    all->multiply_add_rate = next_number(line);
    return is_plausible;
}

/* A text that the list has already is left out, since several Pythons may have the same peer. */
static bool read_remark(fields *line, remarks *list)
{
    const char *text = next_text(line);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->texts[i], text) == 0)
            return true;
    if (list->count == MAX_REMARKS)
        return false;
    snprintf(list->texts[list->count++], TEXT_BYTES, "%s", text);
    return true;
}

static bool read_row(fields *line, results *all, measurement **found)
{
    const workload *work = find_workload(next_text(line));
    if (!work)
        return false;
    measurement *row = *found = &all->rows[work - workloads];
    *row = (measurement){0};
    row->resident = next_number(line);
    row->with_transfers = next_number(line);
    row->samples = next_number(line);
    row->bytes = next_number(line);
    row->multiply_adds = next_number(line);
    row->error = next_number(line);
    row->tolerance = next_number(line);
    return row->resident > 0;
}

static bool read_baseline(fields *line, measurement *row)
{
    if (!row || row->baseline_count == MAX_BASELINES)
        return false;
    const char *name = next_text(line);
    add_baseline(row, name, next_number(line));
    return true;
}

static bool read_peer(fields *line, measurement *row)
{
    if (!row || row->peer_count == MAX_PEER_TIMINGS)
        return false;
    peer_timing *peer = &row->peers[row->peer_count++];
    snprintf(peer->name, sizeof peer->name, "%s", next_text(line));
    snprintf(peer->way, sizeof peer->way, "%s", next_text(line));
    peer->seconds = next_number(line);
    peer->difference = next_number(line);
    peer->does_other_work = next_number(line) != 0;
    peer->falls_back = next_number(line) != 0;
    return peer->seconds > 0;
}

bool read_record(char *line, results *all, measurement **row)
{
    line[strcspn(line, "\r\n")] = '\0';
    fields record = {.rest = line};
    const char *kind = next_text(&record);
    bool is_taken = false;
    if (strcmp(kind, "device") == 0)
        is_taken = read_device(&record, all);
    else if (strcmp(kind, "version") == 0)
        is_taken = read_remark(&record, &all->versions);
    else if (strcmp(kind, "note") == 0)
        is_taken = read_remark(&record, &all->notes);
    else if (strcmp(kind, "row") == 0)
        is_taken = read_row(&record, all, row);
    else if (strcmp(kind, "baseline") == 0)
        is_taken = read_baseline(&record, *row);
    else if (strcmp(kind, "peer") == 0)
        is_taken = read_peer(&record, *row);
    return is_taken && !record.is_malformed && !record.rest;
}

clf_status load_results(const char *path, results *all, clf_error *err)
{
    FILE *file = os_open(path, "r");
    if (!file)
        return CLF_FAIL(err, CLF_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
    measurement *row = NULL;
    char line[RECORD_BYTES];
    int line_number = 0;
    bool is_valid = true;
    for (; is_valid && fgets(line, sizeof line, file); line_number++)
        is_valid = read_record(line, all, &row);
    fclose(file);
    if (!is_valid)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s: line %d is not a record that --save writes", path,
                        line_number);
    if (all->compute_units == 0 || all->rows[0].resident == 0)
        return CLF_FAIL(err, CLF_ERROR_FILE, "%s lacks its device or its row for copy", path);
    return CLF_OK;
}

static void write_row(FILE *file, const workload *work, const measurement *row)
{
    fprintf(file, "row\t%s\t%.5g\t%.5g\t%.0f\t%.0f\t%.6g\t%.2g\t%g\n", work->name, row->resident,
            row->with_transfers, row->samples, row->bytes, row->multiply_adds, row->error,
            row->tolerance);
    for (size_t i = 0; i < row->baseline_count; i++)
        fprintf(file, "baseline\t%s\t%.5g\n", row->baselines[i].name, row->baselines[i].seconds);
    for (const peer_timing *peer = row->peers; peer < row->peers + row->peer_count; peer++)
        fprintf(file, "peer\t%s\t%s\t%.5g\t%.2g\t%d\t%d\n", peer->name, peer->way, peer->seconds,
                peer->difference, peer->does_other_work, peer->falls_back);
}

clf_status save_results(const char *path, const results *all, clf_error *err)
{
    FILE *file = os_open(path, "w");
    if (!file)
        return CLF_FAIL(err, CLF_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    fprintf(file, "device\t%s\t%s\t%s\t%d\t%.5g\n", all->is_gpu ? "gpu" : "cpu", all->device,
            all->driver, all->compute_units, all->multiply_add_rate);
    for (size_t i = 0; i < all->versions.count; i++)
        fprintf(file, "version\t%s\n", all->versions.texts[i]);
    for (size_t i = 0; i < all->notes.count; i++)
        fprintf(file, "note\t%s\n", all->notes.texts[i]);
    for (const workload *work = workloads; work->name; work++)
        if (row_of(all, work)->resident > 0)
            write_row(file, work, row_of(all, work));
    const bool failed = ferror(file);
    if (fclose(file) || failed)
        return CLF_FAIL(err, CLF_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    return CLF_OK;
}
