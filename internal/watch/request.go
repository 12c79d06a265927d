package watch

// InflightRequest carries the answer to one live request into the cache, ahead
// of the watch, unless something newer arrived while the request was under way.
type InflightRequest[T any] struct {
	cache *Cache[T]
	key   Key

	// overtaken is set once the object has changed in the cache since the request began.
	overtaken bool
	// minVersion is the newest state that the cache has seen since. An answer must be newer to count.
	minVersion version
}

// Begin must be called before the request is sent. Close the result afterwards.
func (c *Cache[T]) Begin(key Key) *InflightRequest[T] {
	r := &InflightRequest[T]{cache: c, key: key}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requests[r] = struct{}{}
	return r
}

func (r *InflightRequest[T]) overtake(v version) {
	r.overtaken = true
	r.minVersion = max(r.minVersion, v)
}

// Found records that the server holds the value. The watch is now expected to reach its version.
func (r *InflightRequest[T]) Found(resourceVersion string, value *T) {
	c := r.cache
	v := parseVersion(resourceVersion)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected = max(c.expected, v)
	if !r.store(v, value, v > c.position) {
		return
	}
	if v <= c.position {
		c.missed++
	}
	if v > c.lastRead.version {
		c.lastRead = keyVersion{key: r.key, version: v}
	}
}

// FoundUnselected is Found for an object that the watch's field selector leaves out.
func (r *InflightRequest[T]) FoundUnselected(resourceVersion string, value *T) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.store(parseVersion(resourceVersion), value, true)
}

// store reports whether the version was news.
func (r *InflightRequest[T]) store(v version, value *T, unwatched bool) bool {
	c := r.cache
	switch it := c.table.get(r.key); {
	case it.version == v:
		it.value = value
		c.table.put(r.key, it)
	case v > r.minVersion:
		c.set(r.key, item[T]{value: value, version: v, unwatched: unwatched})
		return true
	}
	return false
}

// Gone records that the server holds no such object.
func (r *InflightRequest[T]) Gone() {
	c := r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if it := c.table.get(r.key); it.value != nil && !r.overtaken {
		c.set(r.key, item[T]{version: it.version})
	}
}

// Deleted records that the request deleted this version of the object. Unlike
// Gone, it holds even if the event of that version came meanwhile.
func (r *InflightRequest[T]) Deleted(resourceVersion string) {
	c := r.cache
	v := parseVersion(resourceVersion)
	c.mu.Lock()
	defer c.mu.Unlock()
	if it := c.table.get(r.key); it.value != nil && it.version <= v {
		c.set(r.key, item[T]{version: v})
	}
}

// Close ends the request.
func (r *InflightRequest[T]) Close() {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	delete(r.cache.requests, r)
}
