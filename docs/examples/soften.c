/* This host blurs a picture with a single call. Usage: soften IN.png OUT.png */
#include <clfilter/io.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s INPUT OUTPUT\n", argv[0]);
        return 2;
    }
    clf_context *ctx = NULL;
    clf_image in = {0}, out = {0};
    clf_error err;
    const bool failed = clf_context_create(NULL, &ctx, &err) ||
                        clf_image_read(argv[1], NULL, &in, &err) ||
                        clf_apply(ctx, "gaussian sigma=2", &in, &out, &err) ||
                        clf_image_write(argv[2], NULL, &out, &err);
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    clf_image_free(&in);
    clf_image_free(&out);
    clf_context_destroy(&ctx);
    return failed;
}
