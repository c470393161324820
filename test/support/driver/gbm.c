/* libgbm. With FAULT_DRI, the render nodes are that folder's files, and one that is not empty is a GPU's. */
#include "faults.h"

#include <dirent.h>
#include <limits.h>

#define DRI "/dev/dri"

void* gbm_create_device(int node) {
    static char device;
    if (getenv("FAULT_DRI")) return read(node, &device, 1) == 1 ? &device : NULL;
    return ((__typeof__(&gbm_create_device))dlsym(dlopen("real_gbm.so", RTLD_LAZY), __func__))(node);
}

static const char* redirected(const char* path) {
    static __thread char moved[PATH_MAX];
    if (!getenv("FAULT_DRI") || strncmp(path, DRI, strlen(DRI))) return path;
    snprintf(moved, sizeof moved, "%s%s", getenv("FAULT_DRI"), path + strlen(DRI));
    return moved;
}

DIR* opendir(const char* path) {
    return ((__typeof__(&opendir))dlsym(RTLD_NEXT, __func__))(redirected(path));
}

int open64(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    return openat(AT_FDCWD, redirected(path), flags, va_arg(rest, int));
}
