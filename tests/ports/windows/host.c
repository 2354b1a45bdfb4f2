/* A program that uses the libraries in a locale whose decimal sign is a comma.
 *
 *     host PIPELINE
 *
 * It filters "entrée.tif" into "sortie→.tif". Its arguments and environment stay in the system's
 * code page, so the libraries get no help from the start-up code of the project's own programs. */
#include <clfilter/io.h>

#include <locale.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 2 || !setlocale(LC_ALL, "German") || strcmp(localeconv()->decimal_point, ",") != 0)
        return 2;
    clf_context *ctx = NULL;
    clf_image in = {0}, out = {0};
    clf_error err;
    const bool has_failed = clf_context_create(NULL, &ctx, &err) ||
                            clf_image_read("entrée.tif", NULL, &in, &err) ||
                            clf_apply(ctx, argv[1], &in, &out, &err) ||
                            clf_image_write("sortie→.tif", NULL, &out, &err);
    if (has_failed)
        fprintf(stderr, "%s\n", err.message);
    clf_image_free(&in);
    clf_image_free(&out);
    clf_context_destroy(&ctx);
    return has_failed;
}
