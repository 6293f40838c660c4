#pragma once

#include <map>
#include <memory>
#include <typeindex>
#include <vector>

namespace penstock {

// The broker's long-lived objects, by type. Only start-up code uses this: the broker fills it, and
// Dispatcher::RegisterHandler binds each handler's parameters from it. Not thread-safe.
class Dependencies {
 public:
  Dependencies() = default;
  Dependencies(const Dependencies&) = delete;
  Dependencies& operator=(const Dependencies&) = delete;
  // Destroys the objects from Create in the reverse order of their creation.
  ~Dependencies();

  // Adds `objects`, which must outlive this container.
  template <class... Ts>
  void Add(Ts&... objects) {
    (AddPointer(typeid(Ts), &objects), ...);
  }

  // Constructs a T from `arguments`, and owns it.
  template <class T, class... Arguments>
  T& Create(Arguments&&... arguments) {
    owned_objects_.emplace_back(new T(std::forward<Arguments>(arguments)...),
                                [](void* object) { delete static_cast<T*>(object); });
    AddPointer(typeid(T), owned_objects_.back().get());
    return Get<T>();
  }

  // Throws std::logic_error if no T was added, so that a wiring mistake stops the broker's start.
  template <class T>
  T& Get() const {
    return *static_cast<T*>(GetPointer(typeid(T)));
  }

 private:
  void AddPointer(std::type_index type, void* object);
  void* GetPointer(std::type_index type) const;

  std::map<std::type_index, void*> objects_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> owned_objects_;
};

}  // namespace penstock
