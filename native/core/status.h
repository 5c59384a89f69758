// How the core reports failure.
#pragma once

#include <exception>
#include <string>
#include <utility>

namespace pobi {

// The driver and the runtime give these the same numbers.
enum class Status : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kDeinitialized = 4,
  kInvalidConfiguration = 9,       // runtime only
  kInvalidPitch = 12,              // runtime only
  kInvalidSymbol = 13,             // runtime only
  kInvalidTexture = 18,            // runtime only
  kInvalidChannelDescriptor = 20,  // runtime only
  kInvalidDirection = 21,          // runtime only
  kInvalidFilterSetting = 26,      // runtime only
  kInvalidNormSetting = 27,        // runtime only
  kMissingConfiguration = 52,      // runtime only
  kInvalidDeviceFunction = 98,     // runtime only
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kMapFailed = 205,
  kNoBinary = 209,
  kUnsupportedLimit = 215,
  kPeerAccessUnsupported = 217,
  kInvalidPtx = 218,
  kCompilerNotFound = 221,
  kFileNotFound = 301,
  kOperatingSystem = 304,
  kInvalidHandle = 400,
  kIllegalState = 401,
  kLossyQuery = 402,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kPeerAccessAlreadyEnabled = 704,
  kPeerAccessNotEnabled = 705,
  kContextDestroyed = 709,
  kAssert = 710,
  kAlreadyRegistered = 712,
  kNotRegistered = 713,
  kStackError = 714,
  kIllegalInstruction = 715,
  kMisalignedAddress = 716,
  kInvalidProgramCounter = 718,
  kLaunchFailed = 719,
  kCooperativeLaunchTooLarge = 720,
  kNotPermitted = 800,
  kNotSupported = 801,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kCaptureMerge = 902,
  kCaptureUnmatched = 903,
  kCaptureUnjoined = 904,
  kCaptureIsolation = 905,
  kCaptureImplicit = 906,
  kCapturedEvent = 907,
  kCaptureWrongThread = 908,
  kGraphUpdateFailed = 910,
  kInvalidClusterSize = 912,
  kUnknown = 999,
};

// The message is shown to the user. Leave it empty where the status says it all: programs provoke such
// errors on purpose, and expect silence.
class Error : public std::exception {
 public:
  explicit Error(Status status, std::string message = "") : status_(status), message_(std::move(message)) {}
  Status status() const { return status_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  Status status_;
  std::string message_;
};

inline void require(bool condition, Status status = Status::kInvalidValue) {
  if (!condition) throw Error(status);
}

// Describes the exception that is being handled, whatever its type.
Error current_error();

// Prints "pobi: message" on stderr, unless it has been printed before.
void report(const std::string& message);

// A kernel's name as its author wrote it.
std::string demangle(const std::string& name);

}  // namespace pobi
