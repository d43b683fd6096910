header_type word_t {
    fields { value : 16; }
}
header word_t word;
