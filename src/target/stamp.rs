//! A code book in 64 bits, by which a switch remembers what its codes stand for.

/// The number of values, then their checksum. Books only grow, so a later book can confirm it.
pub fn book_stamp(values: impl IntoIterator<Item = u128>) -> u64 {
    const CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    let (mut digest, mut length) = (CRC32.digest(), 0u64);
    for value in values {
        digest.update(&value.to_be_bytes());
        length += 1;
    }
    length << 32 | u64::from(digest.finalize())
}
