/* libEGL. What is not defined here comes from the real library, which this one links to. */
#include "faults.h"

#include <fenv.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("real_egl.so", RTLD_LAZY), #name))
enum {
    NONE = 0x3038, EXTENSIONS = 0x3055, SURFACELESS = 0x31DD, GBM = 0x31D7,
    RESET_NOTIFICATION = 0x3138, LOSE_CONTEXT_ON_RESET = 0x31BF,
};

/* truncates: llvmpipe's threads keep the rounding mode that they were started with. */
#define WITH_ITS_ROUNDING(call) ({ \
    fesetround(fault("truncates") ? FE_TOWARDZERO : FE_TONEAREST); \
    __auto_type result = call; \
    fesetround(FE_TONEAREST); \
    result; \
})

int contexts_made; /* the GLES library reads these three */
int on_second_display, is_robust;
static void* second_display;

/* bare_egl: no extensions, and no function that libGLESv2 does not export. */
void* eglGetProcAddress(const char* name);

const char* eglQueryString(void* display, int name) {
    if (fault("bare_egl") && name == EXTENSIONS) return display ? "" : NULL;
    /* gbm_only is Arm's driver. In the other two, a software driver has the device platform. */
    if (!display && fault("gbm_only")) return "EGL_KHR_platform_gbm";
    if (!display && fault("gbm_beside_software")) return "EGL_EXT_platform_device EGL_KHR_platform_gbm";
    if (!display && fault("default_beside_software")) return "EGL_EXT_platform_device";
    return REAL(eglQueryString)(display, name);
}

static void* platform_display(unsigned platform, void* native, const int* attributes) {
    __typeof__(&platform_display) real = REAL(eglGetProcAddress)("eglGetPlatformDisplayEXT");
    if (platform == GBM && getenv("FAULT_DRI")) platform = SURFACELESS, native = NULL;
    void* display = real(platform, native, attributes);
    if (platform == SURFACELESS) second_display = display;
    return display;
}

void* eglGetProcAddress(const char* name) {
    if (fault("bare_egl")) return NULL;
    if (!strcmp(name, "eglGetPlatformDisplayEXT")) return platform_display;
    return REAL(eglGetProcAddress)(name);
}

/* x11_default: the default display needs an X server, and there is none. */
void* eglGetDisplay(void* native) {
    record("default_display\n");
    return fault("x11_default") ? NULL : platform_display(SURFACELESS, NULL, NULL);
}

unsigned eglInitialize(void* display, int* major, int* minor) {
    if (fault("crash_at_start")) raise(SIGSEGV);
    return WITH_ITS_ROUNDING(REAL(eglInitialize)(display, major, minor));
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

/* no_robustness: it is advertised, and refused. */
void* eglCreateContext(void* display, void* config, void* shared, const int* attributes) {
    is_robust = 0;
    for (const int* pair = attributes; pair[0] != NONE; pair += 2)
        is_robust |= pair[0] == RESET_NOTIFICATION && pair[1] == LOSE_CONTEXT_ON_RESET;
    if (is_robust && fault("bare_egl")) abort();
    if (is_robust && fault("no_robustness")) return NULL;
    contexts_made++;
    count_objects(1);
    on_second_display = display == second_display;
    return WITH_ITS_ROUNDING(REAL(eglCreateContext)(display, config, shared, attributes));
}

/* bare_egl: no surfaceless contexts either. */
unsigned eglMakeCurrent(void* display, void* draw, void* read, void* context) {
    if (fault("bare_egl") && context && !draw) return 0;
    return REAL(eglMakeCurrent)(display, draw, read, context);
}
