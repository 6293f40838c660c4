#include "formats/xlsx/archive_writer.h"

#include <zip.h>

#include "base/confined_directory.h"
#include "base/format.h"

namespace penstock::xlsx {
namespace {

// Compression dominates export time, even at this fastest level.
constexpr int kCompressionLevel = 1;

// A libzip source that writes to `fd`. libzip's own file source can create a file only by path.
struct ZipOutput {
  static zip_int64_t HandleCommand(void* self, void* data, zip_uint64_t size,
                                   zip_source_cmd_t command) {
    auto& [fd, error] = *static_cast<ZipOutput*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->valid = ZIP_STAT_SIZE;
        static_cast<zip_stat_t*>(data)->size = 0;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_WRITE:
        if (WriteAll(fd, {static_cast<const char*>(data), size})) return static_cast<int64_t>(size);
        zip_error_set(&error, ZIP_ER_WRITE, errno);
        return -1;
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto& seek_arguments = *static_cast<zip_source_args_seek_t*>(data);
        return lseek(fd, seek_arguments.offset, seek_arguments.whence) < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_TELL_WRITE:
        return lseek(fd, 0, SEEK_CUR);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error, data, size);
      default:
        return 0;
    }
  }

  int fd;
  zip_error_t error{};
};

}  // namespace

Result<> WriteArchive(std::span<const ArchivePart> parts, int fd, const Context& context) {
  ZipOutput output{fd};
  Context cancel_context = context;
  Handle<zip_t, zip_discard> archive(
      zip_open_from_source(zip_source_function_create(ZipOutput::HandleCommand, &output, nullptr),
                           ZIP_TRUNCATE, nullptr));
  if (!archive) return MakeError(code::kIoFailed, "Cannot create the workbook's ZIP archive.");
  const auto make_write_error = [&]() -> Result<> {
    TRY(context.CheckActive());
    return MakeError(code::kIoFailed,
                     Format("Cannot write the workbook: {}", zip_strerror(archive.get())));
  };
  for (const ArchivePart& part : parts) {
    zip_source_t* source =
        part.fd < 0 ? zip_source_buffer(archive.get(), part.bytes.data(), part.bytes.size(), 0)
                    : zip_source_file(archive.get(), GetDescriptorPath(part.fd).c_str(), 0,
                                      ZIP_LENGTH_TO_END);
    const int64_t index = zip_file_add(archive.get(), part.name.c_str(), source, 0);
    if (index < 0) {
      zip_source_free(source);
      return make_write_error();
    }
    zip_set_file_compression(archive.get(), index, ZIP_CM_DEFLATE, kCompressionLevel);
  }
  zip_register_cancel_callback_with_state(
      archive.get(),
      [](zip_t*, void* state) { return static_cast<Context*>(state)->CheckActive() ? 0 : 1; },
      nullptr, &cancel_context);
  if (zip_close(archive.get()) != 0) return make_write_error();
  std::ignore = archive.release();
  return {};
}

}  // namespace penstock::xlsx
