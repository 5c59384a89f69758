// Writes a PNG with no library. The pixels are stored, not compressed.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace png {

inline std::string big_endian(uint32_t number) {
  return {char(number >> 24), char(number >> 16), char(number >> 8), char(number)};
}

inline uint32_t crc32(const std::string& bytes) {
  uint32_t crc = ~0u;
  for (unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc;
}

inline uint32_t adler32(const std::string& bytes) {
  uint32_t sum = 1, sum_of_sums = 0;
  for (unsigned char byte : bytes) {
    sum = (sum + byte) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  return sum_of_sums << 16 | sum;
}

inline std::string zlib_stream(const std::string& bytes) {
  constexpr size_t kBlockSize = 65535;
  std::string stream = "\x78\x01";
  for (size_t start = 0; start < bytes.size(); start += kBlockSize) {
    std::string block = bytes.substr(start, kBlockSize);
    size_t size = block.size();
    bool is_last = start + size == bytes.size();
    stream += {char(is_last), char(size), char(size >> 8), char(~size), char(~size >> 8)};
    stream += block;
  }
  return stream + big_endian(adler32(bytes));
}

inline std::string chunk(const std::string& type, const std::string& data) {
  return big_endian(data.size()) + type + data + big_endian(crc32(type + data));
}

// A pixel is four bytes: red, green, blue and opacity. Returns false if the file cannot be written.
inline bool write(const char* path, const void* pixels, int width, int height) {
  std::string rows;
  for (int y = 0; y < height; y++) {
    rows += '\0';  // no filter
    rows.append(static_cast<const char*>(pixels) + size_t{4} * width * y, 4 * width);
  }
  const std::string format = {8, 6, 0, 0, 0};  // 8 bits, RGBA, not interlaced
  std::ofstream file(path, std::ios::binary);
  file << "\x89PNG\r\n\x1a\n"
       << chunk("IHDR", big_endian(width) + big_endian(height) + format) << chunk("IDAT", zlib_stream(rows))
       << chunk("IEND", "");
  file.close();
  return file.good();
}

}  // namespace png
