// Constant folding, checked by the program itself.
#include <v1model.p4>
#define CHECK_AT(line, holds) const bool check_ ## line = static_assert(holds, #holds);
#define CHECK_LINE(line, holds) CHECK_AT(line, holds)
#define CHECK(holds) CHECK_LINE(__LINE__, holds)

header word_t { bit<16> value; varbit<32> rest; }
struct headers_t { word_t word; }
struct meta_t {}
const int WIDTH = 3 < 4 ? 12 : 7;

CHECK(8w255 + 2 == 1)
CHECK(8w1 - 2 == 0xff)
CHECK(8w200 |+| 100 == 255 && 8w1 |-| 2 == 0)
CHECK(8s100 |+| 100 == 127 && -8s100 |-| 100 == -128)
CHECK(-8s8 >> 1 == -4 && 8w0xf0 >> 4 == 15 && 8w1 << 8 == 0)
CHECK(~4w5 == 10 && -4w1 == 15)
CHECK(7 / 2 == 3 && 7 % 4 == 3 && 2 + 3 * 4 == 14)
CHECK(8w6 & 3 == 2 && (8w6 | 1 ^ 3) == 6)
CHECK(4w0xa ++ 4w0xb == 0xab && 4w1 ++ -4s1 == 0x1f)
CHECK(16w0xabcd[11:4] == 0xbc && 16w0xabcd[4+:8] == 0xbc)
CHECK((bit<4>) 8w0xab == 0xb && (int<8>) 8w0xff == -1 && (int<16>) -8s1 == -1)
CHECK((bool) 1w1 && (bit<1>) false == 0)
CHECK((bit<WIDTH>) -1 == 0xfff && 0o17 == 0d15 && 0b1_1 == 3)
CHECK(word_t.minSizeInBits() == 16)
CHECK(word_t.maxSizeInBytes() == 6)
CHECK((1 << 200) >> 198 == 4)

control Forward(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) { apply {} }
#include "../switch.p4"
