/* Finds the albedo and the normal among a render's layers, by the names that renderers give them.
 */
#include "denoise.h"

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

/* V-Ray calls its albedo "diffuse", which is a light pass everywhere else. These passes show that a
 * file is V-Ray's, and the next ones that it is not. */
#define VRAY_PASSES                                                                                \
    "bump normals|VRayBumpNormals|VRayNormals|noiseLevel|defocusAmount|effectsResult|lighting|GI|" \
    "rawGI|rawLight|totalLight"
#define DIFFUSE_LIGHT_PASSES                                                                       \
    "diffuse direct|diffuse indirect|direct diffuse|indirect diffuse|diffuse lighting"

bool has_guides_name(const clf_layer *layer)
{
    return is_pass_called(layer->name, usual_names[ALBEDO]) ||
           is_pass_called(layer->name, usual_names[NORMAL]);
}

bool find_usual_layer(const clf_stage *stage, int port, int role, clf_layer *found)
{
    return find_any(stage, port, usual_names[role], &anywhere, found);
}

/* Takes a layer called "diffuse" only if the file is V-Ray's, and in either case says so. */
static bool find_vray_albedo(const clf_stage *stage, const clf_layer *color, clf_layer *found,
                             bool *has_warned)
{
    clf_layer other;
    if (!find_any(stage, COLOR, "diffuse", color, found) || found->first == color->first ||
        find_any(stage, COLOR, DIFFUSE_LIGHT_PASSES, color, &other))
        return false;
    const bool is_vrays = find_any(stage, COLOR, VRAY_PASSES, color, &other);
    if (*has_warned)
        return is_vrays;
    *has_warned = true;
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

bool find_guide(const clf_stage *stage, int role, const clf_layer *color, clf_layer *found,
                bool *has_warned)
{
    if (find_any(stage, COLOR, usual_names[role], color, found))
        return found->first != color->first;
    return role == ALBEDO && find_vray_albedo(stage, color, found, has_warned);
}

void prefer_view_layer(const clf_stage *stage, clf_layer *color)
{
    clf_layer albedo, combined;
    if (is_composite(color) && !clf_input_metadata(stage, COLOR, CLF_MAIN_LAYER, NULL) &&
        find_usual_layer(stage, COLOR, ALBEDO, &albedo) &&
        clf_input_layer(stage, COLOR, "Combined", &albedo, &combined))
        *color = combined;
}
