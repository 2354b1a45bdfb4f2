/* Finds the albedo and the normal among a render's layers, by the names that renderers give them.
 *
 * Names are compared as clf_image_layer does, without regard to case, blanks and underscores.
 */
#include "denoise.h"

#include <stdio.h>
#include <string.h>

/* Each list starts with the passes that are made for denoisers, and ends with the poorest
 * stand-ins. None of the names may be that of a light pass in any renderer, as "diffuse" is. */
static const char *const usual_names[SOURCES] = {
    [ALBEDO] = "Denoising Albedo|denoise albedo|albedo|diffuse albedo|albedo diffuse|alb|"
               "denoise albedo noice|diffuse albedo noice|OctDenoiseAlbedo|VRayDiffuseFilter|"
               "Diffuse Filter|rsAov DiffuseFilter|Diffuse filter (beauty)|Diffuse filter (info)|"
               "OctDiffFilter|DifF|DiffCol|Diffuse Color|Diffuse Colour|basecolor|export basecolor",
    [NORMAL] = "Denoising Normal|denoise normal|OctDenoiseNormal|VRayBumpNormals|bump normals|"
               "bump normal|rsAov BumpNormals|normal|normals|shading normal|Ns|N|nrm|N noice|"
               "sh normal|ShN|OctShadingNormal|Normal (shading)|normal shading|VRayNormals|"
               "rsAov Normals|world normals|world normal|hitN|Nn|smooth normal|Normal (smooth)|"
               "OctSmoothNormal|SmN|geometric normal|geometric normals|Normal (geometric)|"
               "OctGeoNormal|geo normal|GeN|Ng",
};

/* These are Octane's short names. In another case, as in "diff", they mean something else. */
static const char *const exact_names[] = {"DifF", "GeN"};

/* V-Ray calls its albedo "diffuse", which is a light pass everywhere else. These passes show that a
 * file is V-Ray's, and the next ones that it is not. */
#define VRAY_PASSES                                                                                \
    "bump normals|VRayBumpNormals|VRayNormals|noiseLevel|defocusAmount|effectsResult|lighting|GI|" \
    "rawGI|rawLight|totalLight"
#define DIFFUSE_LIGHT_PASSES                                                                       \
    "diffuse direct|diffuse indirect|direct diffuse|indirect diffuse|diffuse lighting"

enum { NAME_BYTES = sizeof((clf_layer *)0)->name };

static const clf_layer anywhere = {0};

static size_t count_dots(const char *name)
{
    size_t dots = 0;
    for (; *name; name++)
        dots += *name == '.';
    return dots;
}

/* Finds the layer whose whole name is `pass` between the first `before` characters of `name` and
 * the text `after`. */
static bool find_between(const clf_stage *stage, int port, const char *name, size_t before,
                         const char *pass, const char *after, clf_layer *found)
{
    char wanted[2 * NAME_BYTES];
    snprintf(wanted, sizeof wanted, "%.*s%s%s", (int)before, name, pass, after);
    return !strchr(wanted, '|') && clf_input_layer(stage, port, wanted, &anywhere, found) &&
           count_dots(found->name) == count_dots(wanted);
}

/* Finds a pass that belongs with the colour. It is normally in the same view layer. Where the name
 * of a view or a part comes last, as in "View.Combined.left", an earlier part of the name differs
 * instead. A pass that is in no view layer serves any. */
static bool find_pass(const clf_stage *stage, int port, const char *pass, const clf_layer *color,
                      clf_layer *found)
{
    if (clf_input_layer(stage, port, pass, color, found))
        return true;
    const char *name = color->name;
    for (const char *part = name, *dot; (dot = strchr(part, '.')); part = dot + 1)
        if (find_between(stage, port, name, (size_t)(part - name), pass, dot, found))
            return true;
    return find_between(stage, port, "", 0, pass, "", found);
}

static bool is_spelled_rightly(const char *pass, const clf_layer *found)
{
    for (size_t i = 0; i < CLF_COUNT(exact_names); i++)
        if (strcmp(pass, exact_names[i]) == 0)
            return strstr(found->name, pass) != NULL;
    return true;
}

/* Tries each of the passes in a list that is split by `|`. */
static bool find_any(const clf_stage *stage, int port, const char *passes, const clf_layer *color,
                     clf_layer *found)
{
    while (*passes) {
        char pass[NAME_BYTES];
        const size_t length = strcspn(passes, "|");
        snprintf(pass, sizeof pass, "%.*s", (int)length, passes);
        passes += length + (passes[length] == '|');
        if (find_pass(stage, port, pass, color, found) && is_spelled_rightly(pass, found))
            return true;
    }
    return false;
}

bool find_usual_layer(const clf_stage *stage, int port, int role, clf_layer *found)
{
    return find_any(stage, port, usual_names[role], &anywhere, found);
}

/* Takes a layer called "diffuse" only if the file is V-Ray's, and in either case says so. */
static bool find_vray_albedo(const clf_stage *stage, const clf_layer *color, clf_layer *found)
{
    clf_layer other;
    if (!find_any(stage, COLOR, "diffuse", color, found) || found->first == color->first ||
        find_any(stage, COLOR, DIFFUSE_LIGHT_PASSES, color, &other))
        return false;
    const bool is_vrays = find_any(stage, COLOR, VRAY_PASSES, color, &other);
    if (is_vrays)
        clf_warn(stage,
                 "'%s' is taken as the albedo, because '%s' suggests V-Ray; if it holds light, "
                 "give albedo=none",
                 found->name, other.name);
    else
        clf_warn(stage,
                 "'%s' is not taken as the albedo, because in most renderers it holds light; if "
                 "it holds the surfaces' colour, give albedo='%s', and otherwise albedo=none",
                 found->name, found->name);
    return is_vrays;
}

bool find_guide(const clf_stage *stage, int role, const clf_layer *color, clf_layer *found)
{
    if (find_any(stage, COLOR, usual_names[role], color, found))
        return found->first != color->first;
    return role == ALBEDO && find_vray_albedo(stage, color, found);
}

void prefer_view_layer(const clf_stage *stage, clf_layer *color)
{
    clf_layer albedo, combined;
    if (strcmp(color->name, "Composite.Combined") == 0 &&
        !clf_input_metadata(stage, COLOR, CLF_MAIN_LAYER, NULL) &&
        find_usual_layer(stage, COLOR, ALBEDO, &albedo) &&
        clf_input_layer(stage, COLOR, "Combined", &albedo, &combined))
        *color = combined;
}
