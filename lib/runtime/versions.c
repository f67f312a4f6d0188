/*
 * The linker exports each version in lib/qprof.map as a symbol too, with the address 0. That would
 * take the place of a library's own variable named VERSION.
 */
#define HIDE(version) __asm__(".hidden " version)

HIDE("QPROF_FIRST");
HIDE("QPROF_1");
HIDE("GOMP_1.0");
HIDE("GOMP_2.0");
HIDE("GOMP_4.0");
HIDE("GOMP_4.5");
HIDE("GOMP_5.0");
HIDE("OMP_3.0");
HIDE("VERSION");
