#![no_main]

tpc_fuzz::fuzzer!(p4);
