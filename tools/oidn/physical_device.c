/* The one physical device that hosts see, which is the OpenCL device that clfilter chose.
 *
 * Its type is CPU even if it is a GPU. To a host, that type means that plain pointers will do, and
 * each of the others means an interface such as CUDA. It has no UUID, LUID or PCI address, so that
 * no host takes it for one of its own GPUs.
 */
#include "oidn.h"

#include <string.h>

int oidnGetNumPhysicalDevices(void)
{
    clf_error err;
    return engine_start(&err) == CLF_OK;
}

bool oidnIsCPUDeviceSupported(void)
{
    return oidnGetNumPhysicalDevices() > 0;
}

bool check_physical_id(call *c, int id)
{
    if (id != 0)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT,
                    "there is no physical device %d; clfilter offers only device 0, and "
                    "CLFILTER_DEVICE chooses the OpenCL device behind it",
                    id);
    return engine_start(&c->err) == CLF_OK ||
           FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "%s", c->err.message);
}

static int get_int(int id, const char *name)
{
    call c = {0};
    int value = 0;
    if (check_physical_id(&c, id) && check_name(&c, name)) {
        if (strcmp(name, "type") == 0)
            value = OIDN_DEVICE_TYPE_CPU;
        else if (strcmp(name, "uuidSupported") != 0 && strcmp(name, "luidSupported") != 0 &&
                 strcmp(name, "pciAddressSupported") != 0)
            refuse_parameter(&c, "physical device", "integer", name);
    }
    end_call(&c);
    return value;
}

bool oidnGetPhysicalDeviceBool(int id, const char *name)
{
    return get_int(id, name) != 0;
}

int oidnGetPhysicalDeviceInt(int id, const char *name)
{
    return get_int(id, name);
}

const char *oidnGetPhysicalDeviceString(int id, const char *name)
{
    call c = {0};
    if (check_physical_id(&c, id) && check_name(&c, name) && strcmp(name, "name") != 0)
        refuse_parameter(&c, "physical device", "string", name);
    end_call(&c);
    return c.code ? NULL : the_engine()->name;
}

const void *oidnGetPhysicalDeviceData(int id, const char *name, size_t *bytes)
{
    call c = {0};
    if (check_physical_id(&c, id) && check_name(&c, name))
        refuse_parameter(&c, "physical device", "data", name);
    if (bytes)
        *bytes = 0;
    end_call(&c);
    return NULL;
}
