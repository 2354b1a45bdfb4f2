/* Talks to peers.py. Images go through NPY files in a temporary folder; a request is one line, and
 * its answer is a line for each peer, then an empty one. */
#include "bench.h"

#include <clfilter/io.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PEERS_FAILED(err, ...) CLF_FAIL(err, CLF_ERROR_FILE, __VA_ARGS__)

static const char *const file_names[] = {"input.npy", "ours.npy", "kernel.npy"};

typedef struct file_path {
    char chars[1100];
} file_path;

static file_path path_of(const peers *p, size_t file)
{
    file_path path;
    snprintf(path.chars, sizeof path.chars, "%s/%s", p->folder, file_names[file]);
    return path;
}

static clf_status start_python(python *py, const char *folder, const clf_device_info *device,
                               clf_error *err)
{
    int to_child[2], from_child[2];
    if (pipe2(to_child, O_CLOEXEC) || pipe2(from_child, O_CLOEXEC))
        return PEERS_FAILED(err, "preparing for the peers: %s", strerror(errno));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, to_child[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, from_child[1], STDOUT_FILENO);
    const char *words[] = {py->program, PEERS_SCRIPT, folder, device->kind, device->name, NULL};
    const int failure =
        posix_spawnp(&py->process, py->program, &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(to_child[0]);
    close(from_child[1]);
    py->requests = fdopen(to_child[1], "w");
    py->answers = fdopen(from_child[0], "r");
    if (failure || !py->requests || !py->answers)
        return PEERS_FAILED(err, "cannot run %s: %s; try --python or --no-peers", py->program,
                            strerror(failure ? failure : errno));
    return CLF_OK;
}

clf_status peers_start(peers *p, const clf_device_info *device, clf_error *err)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(p->folder, sizeof p->folder, "%s/clfilter-bench-XXXXXX",
             temporary ? temporary : "/tmp");
    if (!mkdtemp(p->folder))
        return PEERS_FAILED(err, "preparing for the peers: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    if (p->count == 0)
        p->pythons[p->count++].program = "python3";
    for (size_t i = 0; i < p->count; i++)
        CLF_TRY(start_python(&p->pythons[i], p->folder, device, err));
    return CLF_OK;
}

static clf_status read_answer(const python *py, measurement *result, clf_error *err)
{
    for (char line[256]; fgets(line, sizeof line, py->answers);) {
        char *numbers = strchr(line, '\t');
        if (!numbers)
            return CLF_OK;
        if (result->peer_count == MAX_PEERS)
            continue;
        peer_result *peer = &result->peers[result->peer_count++];
        snprintf(peer->name, sizeof peer->name, "%.*s", (int)(numbers - line), line);
        peer->seconds = strtod(numbers, &numbers);
        peer->error = strtod(numbers, NULL);
    }
    return PEERS_FAILED(err, "peers.py stopped in %s; it needs NumPy. Try --python or --no-peers",
                        py->program);
}

clf_status peers_measure(peers *p, const workload *work, const clf_image *input,
                         const clf_image *ours, const clf_image *kernel, measurement *result,
                         clf_error *err)
{
    static const char *const operations[] = {
        [COPY] = "copy",     [CONVOLVE] = "convolve",   [GAUSSIAN] = "gaussian",
        [BOX] = "box",       [DENOISE] = "denoise",     [NLM] = "nlm",
        [MEDIAN] = "median", [BILATERAL] = "bilateral", [DEMOSAIC] = "demosaic"};
    const clf_image *files[] = {input, ours, kernel};
    for (size_t i = 0; i < CLF_COUNT(files); i++) {
        /* Renaming over a file would make some file systems write the new one out at once. */
        unlink(path_of(p, i).chars);
        if (files[i])
            CLF_TRY(clf_image_write(path_of(p, i).chars, NULL, files[i], err));
    }
    for (const python *py = p->pythons; py < p->pythons + p->count; py++) {
        fprintf(py->requests, "%s %d\n", operations[work->operation], work->size);
        fflush(py->requests);
        CLF_TRY(read_answer(py, result, err));
    }
    return CLF_OK;
}

void peers_stop(peers *p)
{
    for (const python *py = p->pythons; py < p->pythons + p->count; py++) {
        if (py->requests)
            fclose(py->requests);
        if (py->answers)
            fclose(py->answers);
        if (py->process > 0)
            waitpid(py->process, NULL, 0);
    }
    for (size_t i = 0; *p->folder && i < CLF_COUNT(file_names); i++)
        unlink(path_of(p, i).chars);
    rmdir(p->folder);
}
