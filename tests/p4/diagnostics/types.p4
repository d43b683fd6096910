#include <core.p4>
#define WIDEN(to, from) to = from
header word_t { bit<16> value; bit<8> small; }
control Forward(in word_t seen, inout word_t[2] words) {
    action set(bit<16> to) { to = 1; }
    apply {
        WIDEN(words[0].value, seen.small);
        words[0].value = seen.value + seen.small;
        seen.value = 1;
        if (seen.small) { words[2].value = 1; }
        words[0].small = seen.value[16:9];
        words[0] = { 1 };
        words[0].small = (bit<8>) seen.isValid();
        words[0].value = 1 << seen.small;
        set();
        set(1, 2);
        set(too = 1);
        break;
    }
}
