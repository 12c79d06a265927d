package watch

// Ticket carries the result of one live request into the cache, ahead of the
// watch, unless something newer arrived while the request was under way.
type Ticket[T any] struct {
	cache *Cache[T]
	key   Key

	overtaken bool
	floor     version
}

// Ticket must be taken before the request is sent, and closed afterwards.
func (c *Cache[T]) Ticket(key Key) *Ticket[T] {
	t := &Ticket[T]{cache: c, key: key}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tickets[t] = struct{}{}
	return t
}

func (t *Ticket[T]) overtake(v version) { t.overtaken, t.floor = true, max(t.floor, v) }

// Found records that the server holds the value.
func (t *Ticket[T]) Found(resourceVersion string, value *T) {
	c, v := t.cache, parseVersion(resourceVersion)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch it := c.items[t.key]; {
	case it.version == v:
		it.value = value
		c.items[t.key] = it
	case v > t.floor:
		c.set(t.key, item[T]{value: value, version: v, unwatched: true})
	}
}

// Gone records that the server holds no such object.
func (t *Ticket[T]) Gone() {
	c := t.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if it, ok := c.items[t.key]; ok && !t.overtaken {
		c.set(t.key, item[T]{version: it.version})
	}
}

// Close releases the ticket.
func (t *Ticket[T]) Close() {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	delete(t.cache.tickets, t)
}
