// What every P4_16 program may use. The names and their order are fixed by the language.
#ifndef _CORE_P4_
#define _CORE_P4_

error { NoError, PacketTooShort, NoMatch, StackOutOfBounds }
error { HeaderTooShort, ParserTimeout, ParserInvalidArgument }
match_kind { exact, ternary, lpm }

action NoAction() {}

extern void verify(in bool check, in error toSignal);
extern bool static_assert(bool check);
extern bool static_assert(bool check, string message);

extern packet_out { void emit<T>(in T hdr); }

extern packet_in {
    bit<32> length();
    T lookahead<T>();
    void advance(in bit<32> sizeInBits);
    void extract<T>(out T hdr);
    void extract<T>(out T variableSizeHeader, in bit<32> variableFieldSizeInBits);
}

#endif
