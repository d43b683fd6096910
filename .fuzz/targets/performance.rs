#![no_main]

tpc_fuzz::fuzzer!(performance);
