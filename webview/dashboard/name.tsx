/** An agent's name. Where it must be cut, its last number stays, since that is often all that tells siblings apart. */
export function Name({ name }: { name: string }) {
  const number = /\d{1,4}$/.exec(name)?.[0] ?? '';
  return (
    <span className="name">
      <span className="clipped">{name.slice(0, name.length - number.length)}</span>
      {number}
    </span>
  );
}
