interface Table<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value for a key of a `Map` or a `WeakMap`. If there is none, `create` makes it and it is stored. */
export function getOrInsert<Key, Value>(map: Table<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}
