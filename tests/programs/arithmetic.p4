// Every operator, signed and unsigned, on either side of the 64-bit boundary.
#include <core.p4>
#include <v1model.p4>

header operands_t { bit<4> type_; bit<4> op; bit<8> shift; bit<136> a; bit<136> b; }
struct headers_t { operands_t operands; }
struct metadata_t { }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { packet.extract(hdr.operands); transition accept; }
}

#define CALCULATOR(NAME, KIND, WIDTH)                                                     \
control NAME(inout operands_t it) {                                                       \
    apply {                                                                               \
        KIND<WIDTH> a = (KIND<WIDTH>) it.a[135:136 - WIDTH];                              \
        KIND<WIDTH> b = (KIND<WIDTH>) it.b[135:136 - WIDTH];                              \
        KIND<WIDTH> result = 0;                                                           \
        switch (it.op) {                                                                  \
            0: { result = a + b; }                                                        \
            1: { result = a - b; }                                                        \
            2: { result = a * b; }                                                        \
            3: { result = a |+| b; }                                                      \
            4: { result = a |-| b; }                                                      \
            5: { result = a << it.shift; }                                                \
            6: { result = a >> it.shift; }                                                \
            7: { result = (a << 3) ^ (b >> 5); }                                          \
            8: { result = (a & b) | ~a; }                                                 \
            9: { result = -a; }                                                           \
            10: { result = a < b ? a : b; }                                               \
            11: { it.a[WIDTH + 1:2] = (bit<WIDTH>) b; return; }                           \
            12: { result = (KIND<WIDTH>) (a[2:0] ++ b[WIDTH - 1:3]); }                    \
            13: { result = a; result += b; result <<= 1; }                                \
            default: {                                                                    \
                it.shift = 2w0 ++ (bit<1>) (a < b) ++ (bit<1>) (a <= b) ++ (bit<1>) (a > b)  \
                    ++ (bit<1>) (a >= b) ++ (bit<1>) (a == b) ++ (bit<1>) (a != b);       \
            }                                                                             \
        }                                                                                 \
        it.a = (bit<136>) (KIND<136>) result;                                             \
        it.b = (bit<136>) (bit<64>) (KIND<64>) result;                                    \
    }                                                                                     \
}

CALCULATOR(Bit7, bit, 7)
CALCULATOR(Int7, int, 7)
CALCULATOR(Bit64, bit, 64)
CALCULATOR(Int64, int, 64)
CALCULATOR(Bit65, bit, 65)
CALCULATOR(Int65, int, 65)
CALCULATOR(Bit128, bit, 128)
CALCULATOR(Int133, int, 133)

control Route(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.operands.isValid()) { mark_to_drop(std); return; }
        switch (hdr.operands.type_[2:0]) {
            0: { Bit7.apply(hdr.operands); }
            1: { Int7.apply(hdr.operands); }
            2: { Bit64.apply(hdr.operands); }
            3: { Int64.apply(hdr.operands); }
            4: { Bit65.apply(hdr.operands); }
            5: { Int65.apply(hdr.operands); }
            6: { Bit128.apply(hdr.operands); }
            7: { Int133.apply(hdr.operands); }
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) { apply { } }
control Nothing(inout headers_t hdr, inout metadata_t meta) { apply { } }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Nothing(), Route(), Finish(), Nothing(), Deparse()) main;
