/** Creates a deterministic pseudorandom generator from `seed`. */
export function createRandom(seed: number) {
  const nextInt = (upperBound: number) => {
    seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((seed / 2 ** 32) * upperBound);
  };
  const pickItem = <Item>(items: Item[]) => items[nextInt(items.length)];
  const generateArray = <Item>(count: number, createItem: (index: number) => Item) =>
    Array.from({ length: count }, (_, index) => createItem(index));
  return { nextInt, pickItem, generateArray };
}
