#include <core.p4>
header word_t {
    bit<16> value
    bit<8> in;
}
control Forward(inout word_t word) {
    table look {
        key = { word.value exact; }
        actions = { NoAction; }
    }
    apply {
        word.value = (1 + ;
        if word.isValid() { word.value = 1; } else { word.value = 2; }
        word.value = 0x;
        word.value == 3;
    }
