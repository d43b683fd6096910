// Tofino 1's architecture, which Tofino 2 can run too.
#if __TARGET_TOFINO__ == 2
#include <tofino2_specs.p4>
#elif __TARGET_TOFINO__ == 1
#include <tofino1_specs.p4>
#else
#error <tna.p4> is for Tofino 1 and 2, so __TARGET_TOFINO__ must be 1 or 2
#endif
#include <tofino1_arch.p4>
