/* Mesa's stand-ins for kernel drivers cannot export a fence, and rusticl crashes without one.
 * These replace libdrm's calls with a file that is always ready. */
#include <fcntl.h>

int drmSyncobjExportSyncFile(int device, unsigned handle, int* file) {
    return (*file = open("/dev/null", O_RDONLY)) < 0;
}

int drmSyncobjImportSyncFile(int device, unsigned handle, int file) { return 0; }
