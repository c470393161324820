/* libEGL. What is not defined here comes from the real library, which this one links to. */
#include "faults.h"

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("real_egl.so", RTLD_LAZY), #name))
enum { EXTENSIONS = 0x3055, SURFACELESS = 0x31DD };

int contexts_made; /* the GLES library reads these two */
int on_second_display;
static void* second_display;

/* bare_egl: no extensions, and no function that libGLESv2 does not export. */
void* eglGetProcAddress(const char* name);

const char* eglQueryString(void* display, int name) {
    if (fault("bare_egl") && name == EXTENSIONS) return display ? "" : NULL;
    return REAL(eglQueryString)(display, name);
}

static void* platform_display(unsigned platform, void* native, const int* attributes) {
    __typeof__(&platform_display) real = REAL(eglGetProcAddress)("eglGetPlatformDisplayEXT");
    void* display = real(platform, native, attributes);
    if (platform == SURFACELESS) second_display = display;
    return display;
}

void* eglGetProcAddress(const char* name) {
    if (fault("bare_egl")) return NULL;
    if (!strcmp(name, "eglGetPlatformDisplayEXT")) return platform_display;
    return REAL(eglGetProcAddress)(name);
}

void* eglGetDisplay(void* native) { return platform_display(SURFACELESS, NULL, NULL); }

unsigned eglInitialize(void* display, int* major, int* minor) {
    if (fault("crash_at_start")) raise(SIGSEGV);
    return REAL(eglInitialize)(display, major, minor);
}

/* A context belongs to one thread, and takes its objects with it. */
static __thread int objects_in_context;

void count_objects(int change) {
    objects_in_context += change;
    write_census(change);
}

unsigned eglDestroyContext(void* display, void* context) {
    count_objects(-objects_in_context);
    return REAL(eglDestroyContext)(display, context);
}

void* eglCreateContext(void* display, void* config, void* shared, const int* attributes) {
    contexts_made++;
    count_objects(1);
    on_second_display = display == second_display;
    return REAL(eglCreateContext)(display, config, shared, attributes);
}

/* bare_egl: no surfaceless contexts either. */
unsigned eglMakeCurrent(void* display, void* draw, void* read, void* context) {
    if (fault("bare_egl") && context && !draw) return 0;
    return REAL(eglMakeCurrent)(display, draw, read, context);
}
