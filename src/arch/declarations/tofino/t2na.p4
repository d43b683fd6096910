#if __TARGET_TOFINO__ != 2
#error <t2na.p4> is for Tofino 2, so the target must be tofino2
#endif
#include <tofino2_specs.p4>
#include <tofino2_arch.p4>
