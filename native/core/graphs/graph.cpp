#include "core/graphs/graph.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "core/handles.h"

namespace pobi::graphs {
namespace {

constexpr uint8_t kProgrammaticType = 1;
constexpr uint8_t kProgrammaticPort = 1;
constexpr uint8_t kLastKernelPort = 2;
constexpr size_t kMaxBodies = 1 << 20;

struct Registry {
  std::recursive_mutex mutex;
  std::unordered_map<const void*, Graph*> graphs;
  std::unordered_map<const void*, Node*> nodes;
  std::unordered_map<const void*, std::unique_ptr<Graph>> outermost;
};

Registry& registry() { return immortal<Registry>(); }

template <class Table>
auto& look_up(const Table& table, const void* handle) {
  auto entry = table.find(handle);
  require(entry != table.end());
  return *entry->second;
}

Graph& give_to_program(std::unique_ptr<Graph> graph) {
  const void* handle = graph->handle;
  return *(registry().outermost[handle] = std::move(graph));
}

void check_edge(const Work& from, const Work& to, const EdgeData& data) {
  if (data.is_default()) return;
  require(data.to_port == 0 && data.reserved == EdgeData{}.reserved && data.type <= kProgrammaticType);
  require(from.type() == NodeType::kKernel && data.from_port <= kLastKernelPort);
  bool programmatic = data.type == kProgrammaticType;
  require(programmatic ? to.type() == NodeType::kKernel : data.from_port != kProgrammaticPort);
}

Links::const_iterator find_link(const Links& links, const Node* node) {
  return std::find_if(links.begin(), links.end(), [node](const Link& link) { return link.node == node; });
}

// Searches the shorter list, so that a node with very many edges costs nothing extra.
const Link* find_edge(const Edge& edge) {
  bool forward = edge.from->dependents.size() <= edge.to->dependencies.size();
  const Links& links = forward ? edge.from->dependents : edge.to->dependencies;
  auto link = find_link(links, forward ? edge.to : edge.from);
  return link == links.end() ? nullptr : &*link;
}

void check_distinct(const std::vector<Edge>& edges) {
  std::set<std::pair<Node*, Node*>> seen;
  for (const Edge& edge : edges) require(seen.emplace(edge.from, edge.to).second);
}

void link(const Edge& edge) {
  edge.from->dependents.push_back({edge.to, edge.data});
  edge.to->dependencies.push_back({edge.from, edge.data});
}

void unlink(Links& links, const Node* node) { links.erase(find_link(links, node)); }

}  // namespace

Lock lock_graphs() { return Lock(registry().mutex); }

bool EdgeData::operator==(const EdgeData& other) const {
  return std::tie(from_port, to_port, type, reserved) ==
         std::tie(other.from_port, other.to_port, other.type, other.reserved);
}

Node& Node::find(const void* handle) { return look_up(registry().nodes, handle); }

Node::Node(Graph& graph, SharedWork work) : graph(graph), handle(new_handle()), work(std::move(work)) {
  registry().nodes[handle] = this;
}

Node::~Node() { registry().nodes.erase(handle); }

void Node::set_work(SharedWork changed) {
  require(changed->type() == work->type());
  work = std::move(changed);
}

void Node::set_child(const Graph& child) {
  require(work->type() == NodeType::kChild);
  require(!bodies[0]->is_unique(), Status::kNotSupported);
  graph.check_room_for(child.height());
  std::unique_ptr<Graph> copy = child.copy();
  bodies.clear();
  lent.clear();
  graph.embed(*this, std::move(copy));
}

Graph::Graph() : handle(new_handle()) { registry().graphs[handle] = this; }
Graph::~Graph() { registry().graphs.erase(handle); }

Graph& Graph::create() { return give_to_program(std::make_unique<Graph>()); }
Graph& Graph::clone() const { return give_to_program(copy()); }
Graph& Graph::find(const void* handle) { return look_up(registry().graphs, handle); }
bool Graph::exists(const void* handle) { return registry().graphs.count(handle) > 0; }

void Graph::destroy() {
  require(!is_embedded());
  require(captures == 0, Status::kIllegalState);
  registry().outermost.extract(handle);
}

Node& Graph::node(const void* node_handle) const {
  Node& found = Node::find(node_handle);
  require(&found.graph == this);
  return found;
}

Node& Graph::clone_of(const Node& original) const {
  auto entry = clones_.find(original.handle);
  require(entry != clones_.end());
  return node(entry->second);
}

bool Graph::is_unique() const {
  return has_memory_nodes_ || std::any_of(nodes_.begin(), nodes_.end(), [](const auto& entry) {
           const Node& node = *entry.second;
           return node.work->as<Conditional>() || (node.work->as<Child>() && node.bodies[0]->is_unique());
         });
}

std::unique_ptr<Graph> Graph::copy() const {
  require(!is_unique(), Status::kNotSupported);
  auto copy = std::make_unique<Graph>();
  copy->references_ = references_;
  copy->conditions_ = conditions_;
  for (const auto& [original_handle, original] : nodes_) {
    Node& node = copy->add(original->work, {});
    copy->clones_[original_handle] = node.handle;
    for (const auto& body : original->bodies) copy->embed(node, body->copy());
  }
  for (const auto& entry : nodes_) {
    for (const Link& dependency : entry.second->dependencies) {
      link({&copy->clone_of(*dependency.node), &copy->clone_of(*entry.second), dependency.data});
    }
  }
  return copy;
}

size_t Graph::height() const {
  size_t below = 0;
  for (const auto& entry : nodes_) {
    for (const auto& body : entry.second->bodies) below = std::max(below, body->height());
  }
  return below + 1;
}

void Graph::check_room_for(size_t levels) const {
  for (const Graph* outer = parent_; outer; outer = outer->parent_) ++levels;
  if (levels <= kMaxNesting) return;
  throw Error(Status::kInvalidValue,
              "graphs may nest at most " + std::to_string(kMaxNesting) + " deep; flatten some of them");
}

void Graph::embed(Node& node, std::unique_ptr<Graph> body) {
  body->parent_ = this;
  for (Graph* outer = this; outer; outer = outer->parent_)
    outer->has_memory_nodes_ |= body->has_memory_nodes_;
  node.lent.push_back(body->handle);
  node.bodies.push_back(std::move(body));
}

Node& Graph::add(SharedWork work, const Links& dependencies) {
  std::unordered_set<const Node*> seen;
  for (const Link& dependency : dependencies) {
    require(dependencies.size() == 1 || seen.insert(dependency.node).second);
    check_edge(*dependency.node->work, *work, dependency.data);
  }
  auto owned = std::make_unique<Node>(*this, std::move(work));
  Node& node = *owned;
  nodes_.emplace_hint(nodes_.end(), node.handle, std::move(owned));
  for (const Link& dependency : dependencies) link({dependency.node, &node, dependency.data});
  return node;
}

Node& Graph::add_clone_of(const Graph& child, const Links& dependencies) {
  require(&child != this);
  check_room_for(child.height());
  std::unique_ptr<Graph> copy = child.copy();
  Node& node = add(share({Child{}}), dependencies);
  embed(node, std::move(copy));
  return node;
}

Node& Graph::add_moved(Graph& child, const Links& dependencies) {
  require(!child.is_embedded());
  for (const Graph* outer = this; outer; outer = outer->parent_) require(outer != &child);
  require(child.captures == 0, Status::kIllegalState);
  require(!child.is_unique() || child.instance.expired(), Status::kNotSupported);
  check_room_for(child.height());
  Node& node = add(share({Child{}}), dependencies);
  embed(node, std::move(registry().outermost.extract(child.handle).mapped()));
  return node;
}

Node& Graph::add_conditional(Branch::Kind kind, const void* condition, size_t bodies,
                             const Links& dependencies) {
  size_t most = kind == Branch::Kind::kWhile ? 1 : kind == Branch::Kind::kIf ? 2 : kMaxBodies;
  require(bodies > 0 && bodies <= most);
  check_room_for(1);
  Node& node = add(share({Conditional{kind, find_condition(condition)}}), dependencies);
  while (node.bodies.size() < bodies) embed(node, std::make_unique<Graph>());
  return node;
}

void Graph::remove(Node& node) {
  require(!has_memory_nodes_, Status::kNotSupported);
  require(captures == 0, Status::kIllegalState);
  for (const Link& dependency : node.dependencies) unlink(dependency.node->dependents, &node);
  for (const Link& dependent : node.dependents) unlink(dependent.node->dependencies, &node);
  nodes_.extract(node.handle);
}

void Graph::connect(const std::vector<Edge>& edges) {
  check_distinct(edges);
  for (const Edge& edge : edges) {
    require(edge.from != edge.to && !find_edge(edge));
    check_edge(*edge.from->work, *edge.to->work, edge.data);
  }
  std::for_each(edges.begin(), edges.end(), link);
}

void Graph::disconnect(const std::vector<Edge>& edges) {
  require(edges.empty() || !has_memory_nodes_, Status::kNotSupported);
  check_distinct(edges);
  for (const Edge& edge : edges) {
    const Link* existing = find_edge(edge);
    require(existing && existing->data == edge.data);
  }
  for (const Edge& edge : edges) {
    unlink(edge.from->dependents, edge.to);
    unlink(edge.to->dependencies, edge.from);
  }
}

const Condition& Graph::add_condition(Context& context, uint32_t default_value, bool resets) {
  auto condition = std::make_shared<const Condition>(context, default_value, resets);
  conditions_[condition->word()] = condition;
  return *condition;
}

std::shared_ptr<const Condition> Graph::find_condition(const void* word) const {
  auto entry = conditions_.find(word);
  if (entry != conditions_.end()) return entry->second;
  require(parent_ != nullptr);
  return parent_->find_condition(word);
}

void Graph::retain(std::shared_ptr<UserObject> object, unsigned count) {
  check_reference_count(count);
  Reference& reference = references_[object.get()];
  reference = {std::move(object), reference.count + count};
}

void Graph::release(const UserObject& object, unsigned count) {
  check_reference_count(count);
  auto entry = references_.find(&object);
  require(entry != references_.end() && count <= entry->second.count);
  entry->second.count -= count;
  if (entry->second.count == 0) references_.erase(entry);
}

}  // namespace pobi::graphs
