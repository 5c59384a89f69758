#include "jit/worker.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "jit/cache.h"
#include "jit/digest.h"
#include "jit/identity.h"
#include "jit/interpreter.h"
#include "jit/process.h"
#include "jit/progress.h"
#include "jit/system.h"
#include "jit/wire.h"

namespace pobi::jit {
namespace {

constexpr uint32_t kDone = 0;
constexpr uint32_t kSendCode = 100;
constexpr int kProgressMilliseconds = 200;
constexpr uint64_t kMaxReplySize = uint64_t{1} << 32;
constexpr off_t kLongestLastWords = 400;

// The site folder is a last resort, for a pobi that the host found through PYTHONPATH.
constexpr char kBootstrap[] =
    "import sys; sys.path += sys.argv[3:]; from pobi.jit.worker import main; main(*sys.argv[1:3])";

struct Reply {
  uint32_t status;
  std::string payload;
};

// A descriptor that is kept between calls. In that time the host may close every descriptor, as daemons
// do, and reuse the number: then it must be neither used nor closed.
class KeptDescriptor {
 public:
  explicit KeptDescriptor(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
    fstat(get(), &identity_);
  }
  ~KeptDescriptor() {
    if (!is_still_ours()) descriptor_.release();
  }

  int get() const { return descriptor_.get(); }

  bool is_still_ours() const {
    struct stat now;
    return fstat(get(), &now) == 0 && now.st_dev == identity_.st_dev && now.st_ino == identity_.st_ino;
  }

 private:
  Descriptor descriptor_;
  struct stat identity_ = {};
};

class Connection {
 public:
  Connection(Descriptor socket, Descriptor log) : socket_(std::move(socket)), log_(std::move(log)) {}

  // An idle worker says nothing, so anything to read means that it has died.
  bool is_usable() const { return owner_ == getpid() && socket_.is_still_ours() && !wait_for_input(0); }

  // Nothing if the worker dies first.
  std::optional<Reply> exchange(const Request& request, std::string_view code, Progress& progress) {
    if (!send_request(request, code)) return std::nullopt;
    while (!wait_for_input(kProgressMilliseconds)) {
      if (request.job.task != Task::kHotImage) progress.update();
    }
    return receive_reply();
  }

  // The last line that the worker printed.
  std::string last_words() const {
    struct stat status;
    if (!log_.is_still_ours() || fstat(log_.get(), &status) != 0) return "";
    std::string text(std::min(status.st_size, kLongestLastWords), '\0');
    if (pread(log_.get(), text.data(), text.size(), status.st_size - text.size()) < 0) return "";
    text.erase(text.find_last_not_of(". \n") + 1);
    return text.substr(text.rfind('\n') + 1);
  }

 private:
  bool wait_for_input(int milliseconds) const {
    pollfd watched = {socket_.get(), POLLIN, 0};
    const int ready = poll(&watched, 1, milliseconds);
    return ready > 0 || (ready < 0 && errno != EINTR);
  }

  // The code can be large, so it is sent from where it lies.
  bool send_request(const Request& request, std::string_view code) {
    Writer fields;
    fields.blob(request.key).blob(request.compiler).blob(request.origin).blob(request.job.encode());
    const std::string head = fields.u64(code.size()).take();
    return send_all(Writer().u64(head.size() + code.size()).raw(head).take()) && send_all(code);
  }

  bool send_all(std::string_view data) {
    while (!data.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(send(socket_.get(), data.data(), data.size(), MSG_NOSIGNAL));
      if (count < 0) return false;
      data.remove_prefix(count);
    }
    return true;
  }

  std::optional<Reply> receive_reply() {
    uint64_t size;
    if (!read_exactly(socket_.get(), reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
    if (size > kMaxReplySize) return std::nullopt;
    std::string message(size, '\0');
    if (!read_exactly(socket_.get(), message.data(), size)) return std::nullopt;
    Reader reader(message);
    const uint32_t status = reader.u32();
    return Reply{status, std::string(reader.blob())};
  }

  const KeptDescriptor socket_;
  const KeptDescriptor log_;
  const pid_t owner_ = getpid();  // a forked child must not speak into its parent's conversation
};

[[noreturn]] void fail_to_start(const Interpreter& python, const std::string& reason) {
  throw Error(ErrorKind::kCompilerUnavailable,
              "cannot start the compiler with " + python.path + ": " + reason +
                  ". Start the program with `pobi run`, or set POBI_PYTHON to the interpreter that pobi is "
                  "installed in.");
}

std::unique_ptr<Connection> start_worker() {
  const Interpreter python = find_interpreter();
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    fail_to_start(python, describe_errno(errno));
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  Descriptor log(memfd_create("pobi-worker-log", MFD_CLOEXEC));
  if (!log) log = Descriptor(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (!ours || !theirs || !log) fail_to_start(python, describe_errno(errno));

  // -P keeps the working folder, and any module that the user has there, off Python's path.
  std::vector<std::string> command = {python.path, "-P", "-c", kBootstrap, std::to_string(kProtocolVersion),
                                      cache_root()};
  if (!python.site_folder.empty()) command.push_back(python.site_folder);
  if (const int error = start_detached(command, theirs.get(), log.get())) {
    fail_to_start(python, describe_errno(error));
  }
  return std::make_unique<Connection>(std::move(ours), std::move(log));
}

[[noreturn]] void report_death(const Request& request, const std::string& last_words) {
  if (request.job.task == Task::kIdentify) {
    fail_to_start(find_interpreter(), last_words.empty() ? "it exited at once" : last_words);
  }
  const std::string activity =
      request.job.kernel.empty() ? "reading " + request.origin : "compiling kernel " + request.job.kernel;
  const std::string reason =
      last_words.empty() ? ". It crashed, or was killed for lack of memory" : ": " + last_words;
  throw Error(ErrorKind::kCompilerUnavailable, "the compiler stopped while " + activity + reason + ".");
}

}  // namespace

std::string Job::encode() const {
  Writer writer;
  writer.u32(static_cast<uint32_t>(task)).blob(module).u32(capability).blob(kernel);
  for (uint32_t extent : block) writer.u32(extent);
  writer.blob(instruction_set).blob(mode).u32(sanitize).u32(stack_size).u32(lifts_sass).u32(words.size());
  for (const Word& word : words) writer.u32(word.offset).u32(word.mask).u32(word.bits);
  return writer.take();
}

Request request_for(Task task, std::string_view code, std::string origin, uint32_t capability) {
  Job job;
  job.task = task;
  job.module = digest(code);
  job.capability = capability;
  const std::string compiler = compiler_version();
  const std::string key = digest(Writer().u32(kProtocolVersion).blob(compiler).blob(job.encode()).take());
  return {key, compiler, std::move(origin), job, code};
}

std::string ask_worker(const Request& request) {
  static std::mutex mutexes[2];
  static Connection* idle_connections[2] = {};  // never freed: kernels may be launched at exit
  const bool is_background = request.job.task == Task::kHotImage;
  const std::lock_guard lock(mutexes[is_background]);
  Connection*& idle = idle_connections[is_background];

  // The connection is put back only after a whole exchange, so no failure leaves one half spoken.
  std::unique_ptr<Connection> connection(std::exchange(idle, nullptr));
  if (!connection || !connection->is_usable()) {
    connection.reset();
    connection = start_worker();
  }
  Progress progress(request.job.kernel, request.origin);
  std::optional<Reply> reply = connection->exchange(request, "", progress);
  if (reply && reply->status == kSendCode) reply = connection->exchange(request, request.code, progress);
  if (!reply) report_death(request, connection->last_words());
  idle = connection.release();

  if (reply->status != kDone) throw Error(static_cast<ErrorKind>(reply->status), reply->payload);
  return std::move(reply->payload);
}

}  // namespace pobi::jit
