/* Tells what a render's layers hold, by the names that renderers give their passes. */
#include "denoise.h"

#include <string.h>

#define BEAUTIES "Combined|beauty|rgba|rgb|color|colour|Image|Noisy Image|Ci|C|RGB color"

/* These passes hold the surfaces' colour or data, even where their channels are R, G and B. */
#define COLOUR_PASSES                                                                              \
    "*Color|*Colour|DiffCol|GlossCol|TransCol|SubsurfaceCol|VolumeCol|*albedo*|*Filter|"           \
    "*Filter(*)"
#define DATA_PASSES                                                                                \
    "Denoising*|*Crypto*|*Normal|*Normals|*Position|P|Pref|Po|*Vector|*Vectors|*Motion|"           \
    "*Velocity|UV|UVW|st|*Depth|Z|Mist|Index*|*Index|ID|*ObjectID|*MaterialID|*RenderID|*Matte*|"  \
    "*Mask|*Variance|*SampleCount|*Roughness|*Glossiness"

/* These passes are noisy, but are no part of the beauty. */
#define SIDE_PASSES "AO|*Occlusion|Shadow|Shadows|Shadow Catcher|*Raw*"

/* Blender divides these light passes by a colour pass. The short names are those of Blender 4 and
 * earlier. */
static const struct {
    const char *lights, *tint;
} tinted_passes[] = {
    {"DiffDir|DiffInd", "DiffCol"},
    {"GlossDir|GlossInd", "GlossCol"},
    {"TransDir|TransInd", "TransCol"},
    {"SubsurfaceDir|SubsurfaceInd", "SubsurfaceCol"},
    {"Diffuse Direct|Diffuse Indirect|Diffuse Light", "Diffuse Color"},
    {"Glossy Direct|Glossy Indirect", "Glossy Color"},
    {"Specular Light", "Specular Color"},
    {"Transmission Direct|Transmission Indirect", "Transmission Color"},
};

bool is_beauty(const char *name)
{
    return !*name || is_pass_called(name, BEAUTIES);
}

bool is_composite(const clf_layer *layer)
{
    return strcmp(layer->name, "Composite.Combined") == 0;
}

static bool starts_with_red(const clf_stage *stage, const clf_layer *layer)
{
    const char *name = clf_input_metadata(stage, COLOR, CLF_CHANNEL_NAMES, NULL);
    for (int64_t i = 0; name && i < layer->first; i++)
        name += strlen(name) + 1;
    const char *dot = name ? strrchr(name, '.') : NULL;
    return name && clf_channel_letter(dot ? dot + 1 : name) == 'R';
}

bool holds_light(const clf_stage *stage, const clf_layer *layer)
{
    if (!clf_input_metadata(stage, COLOR, CLF_CHANNEL_NAMES, NULL))
        return true;
    return layer->count == COMPONENTS && starts_with_red(stage, layer) &&
           (is_beauty(layer->name) ||
            !(has_guides_name(layer) ||
              is_pass_called(layer->name, COLOUR_PASSES "|" DATA_PASSES)));
}

bool is_part_of_beauty(const clf_stage *stage, const clf_layer *layer)
{
    return holds_light(stage, layer) && !is_beauty(layer->name) &&
           !is_pass_called(layer->name, SIDE_PASSES);
}

bool find_beauty(const clf_stage *stage, const clf_layer *pass, clf_layer *beauty)
{
    /* Plain R, G and B have the empty name, and are the beauty of passes in no view layer. */
    const bool is_flat = !memchr(pass->name, '.', length_without_view(pass->name));
    return (is_flat && clf_input_layer(stage, COLOR, "", &anywhere, beauty)) ||
           find_any(stage, COLOR, BEAUTIES, pass, beauty);
}

bool find_tint(const clf_stage *stage, const clf_layer *pass, clf_layer *tint)
{
    /* Arnold has some of the same names, for passes that are not divided. Only Blender calls its
     * beauty "Combined". */
    clf_layer beauty;
    if (!find_beauty(stage, pass, &beauty) || !is_pass_called(beauty.name, "Combined"))
        return false;
    for (size_t i = 0; i < CLF_COUNT(tinted_passes); i++) {
        if (!is_pass_called(pass->name, tinted_passes[i].lights))
            continue;
        if (find_any(stage, COLOR, tinted_passes[i].tint, pass, tint) && tint->count == COMPONENTS)
            return true;
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "sum_to_beauty=true needs the pass '%s', because Blender multiplies '%s' by it; "
                 "render that pass too",
                 tinted_passes[i].tint, pass->name);
    }
    return false;
}
