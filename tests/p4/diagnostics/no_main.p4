#include <v1model.p4>
struct meta_t {}
