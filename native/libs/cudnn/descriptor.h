// The descriptors of the graph API. Each is a set of attributes, and takes a copy of any descriptor that it
// is given, so the program may destroy that.
#pragma once

#include <cstring>
#include <map>

#include "libs/cudnn/tensor.h"

namespace pobi::libs::cudnn {

struct Descriptor;
struct Graph;

using Name = cudnnBackendAttributeName_t;
using Children = std::vector<std::shared_ptr<const Descriptor>>;

struct Attribute {
  cudnnBackendAttributeType_t type;
  std::string bytes;
  Children children = {};  // in place of the bytes, for descriptors
};

struct Descriptor {
  cudnnBackendDescriptorType_t type;
  bool is_final = false;
  std::map<Name, Attribute> attributes = {};
  std::shared_ptr<const Graph> graph = nullptr;  // what an operation graph or a plan runs, if pobi can

  bool has(Name name) const { return attributes.count(name); }

  // These throw a bad parameter for an attribute that is absent or has another type.
  const Attribute& attribute(Name name, cudnnBackendAttributeType_t wanted) const;
  const Descriptor& child(Name name, cudnnBackendDescriptorType_t wanted) const;

  template <class T>
  std::vector<T> all(Name name, cudnnBackendAttributeType_t wanted) const {
    const std::string& bytes = attribute(name, wanted).bytes;
    std::vector<T> values(bytes.size() / sizeof(T));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(values.data()));
    return values;
  }

  template <class T>
  T one(Name name, cudnnBackendAttributeType_t wanted) const {
    const std::vector<T> values = all<T>(name, wanted);
    require(values.size() == 1);
    return values[0];
  }

  Sizes integers(Name name) const { return all<Index>(name, CUDNN_TYPE_INT64); }
  Index integer(Name name) const { return one<Index>(name, CUDNN_TYPE_INT64); }
  bool flag(Name name) const { return has(name) && one<char>(name, CUDNN_TYPE_BOOLEAN); }
  double number(Name name, double otherwise) const;  // a float or a double
};

}  // namespace pobi::libs::cudnn
