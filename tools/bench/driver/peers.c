/* Talks to peers/serve.py, which describes the protocol. Images go through NPY files in a
 * temporary folder, and requests and answers go through pipes. */
#include "peers.h"

#include "common/cli.h"
#include "os/os.h"
#include "os/process.h"

#include <clfilter/io.h>

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PEERS_FAILED(err, ...) CLF_FAIL(err, CLF_ERROR_FILE, __VA_ARGS__)

enum { READ_END, WRITE_END };

typedef struct python {
    const char *program;
    pid_t process;
    FILE *requests, *answers;
} python;

struct peers {
    python pythons[MAX_PYTHONS];
    size_t count;
    results *all;
    char folder[OS_PATH_BYTES];
};

static const char *const file_names[] = {"input.npy", "ours.npy", "kernel.npy"};

typedef struct file_path {
    char chars[OS_PATH_BYTES + NAME_BYTES];
} file_path;

static file_path path_of(const peers *p, size_t file)
{
    file_path path;
    snprintf(path.chars, sizeof path.chars, "%s/%s", p->folder, file_names[file]);
    return path;
}

static clf_status start_python(const peers *p, python *py, bool skip_slow, clf_error *err)
{
    int to_child[2], from_child[2];
    if (pipe2(to_child, O_CLOEXEC) || pipe2(from_child, O_CLOEXEC))
        return PEERS_FAILED(err, "preparing for the peers: %s", strerror(errno));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, to_child[READ_END], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, from_child[WRITE_END], STDOUT_FILENO);
    const char *kind = p->all->is_gpu ? "gpu" : "cpu", *option = skip_slow ? "--skip-slow" : NULL;
    const char *words[] = {py->program,    PEERS_SCRIPT, p->folder, kind,
                           p->all->device, option,       NULL};
    const int failure =
        posix_spawnp(&py->process, py->program, &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(to_child[READ_END]);
    close(from_child[WRITE_END]);
    py->requests = fdopen(to_child[WRITE_END], "w");
    py->answers = fdopen(from_child[READ_END], "r");
    if (failure || !py->requests || !py->answers)
        return PEERS_FAILED(err, "cannot run %s: %s; try --python or --no-peers", py->program,
                            strerror(failure ? failure : errno));
    return CLF_OK;
}

clf_status peers_start(const peer_options *options, results *all, peers **started, clf_error *err)
{
    peers *p = *started = calloc(1, sizeof *p);
    if (!p)
        return OUT_OF_MEMORY(err);
    p->all = all;
    snprintf(p->folder, sizeof p->folder, "%s/clfilter-bench-XXXXXX", os_temporary_folder());
    if (!mkdtemp(p->folder))
        return PEERS_FAILED(err, "preparing for the peers: %s", strerror(errno));
    /* A Python that has stopped then gives an error, and does not end this program. */
    os_survive_failed_writes();
    os_default_variable("CLFILTER_OPENCL_COUNTER", OPENCL_COUNTER);
    p->count = options->python_count ? options->python_count : 1;
    for (size_t i = 0; i < p->count; i++) {
        p->pythons[i].program = options->python_count ? options->pythons[i] : "python3";
        CLF_TRY(start_python(p, &p->pythons[i], options->skip_slow, err));
    }
    return CLF_OK;
}

static clf_status read_answer(const python *py, results *all, measurement *row, clf_error *err)
{
    char line[RECORD_BYTES];
    while (fgets(line, sizeof line, py->answers)) {
        if (strcmp(line, "\n") == 0)
            return CLF_OK;
        if (!read_record(line, all, &row))
            return PEERS_FAILED(err, "serve.py gave a malformed answer, or too many, in %s",
                                py->program);
    }
    return PEERS_FAILED(err, "serve.py stopped in %s; it needs NumPy. Try --python or --no-peers",
                        py->program);
}

clf_status peers_measure(peers *p, const peer_request *request, measurement *row, clf_error *err)
{
    static const char *const operations[] = {
        [COPY] = "copy",     [CONVOLVE] = "convolve",   [GAUSSIAN] = "gaussian",
        [BOX] = "box",       [DENOISE] = "denoise",     [NLM] = "nlm",
        [MEDIAN] = "median", [BILATERAL] = "bilateral", [DEMOSAIC] = "demosaic",
        [ERODE] = "erode",   [ERODE_BALL] = "ball",     [ROTATE] = "rotate",
        [RESIZE] = "resize", [PROJECT] = "project",     [STATS] = "stats",
        [OTSU] = "otsu",     [LABEL] = "label"};
    const clf_image *files[] = {request->input, request->ours, request->kernel};
    for (size_t i = 0; i < CLF_COUNT(files); i++) {
        /* Renaming over a file would make some file systems write the new one out at once. */
        os_remove(path_of(p, i).chars);
        if (files[i])
            CLF_TRY(clf_image_write(path_of(p, i).chars, NULL, files[i], err));
    }
    const workload *work = request->work;
    for (const python *py = p->pythons; py < p->pythons + p->count; py++) {
        fprintf(py->requests, "%s %d %d %g\n", operations[work->operation], work->size,
                window_side(work), request->strength);
        fflush(py->requests);
        CLF_TRY(read_answer(py, p->all, row, err));
    }
    return CLF_OK;
}

void peers_stop(peers *p)
{
    if (!p)
        return;
    for (const python *py = p->pythons; py < p->pythons + p->count; py++) {
        if (py->requests)
            fclose(py->requests);
        if (py->answers)
            fclose(py->answers);
        if (py->process > 0)
            waitpid(py->process, NULL, 0);
    }
    for (size_t i = 0; i < CLF_COUNT(file_names); i++)
        os_remove(path_of(p, i).chars);
    rmdir(p->folder);
    free(p);
}
