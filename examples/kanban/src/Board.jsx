import { call } from "./api.js";

const COLUMNS = { todo: "To do", doing: "Doing", done: "Done" };

export function Board({ cards, setCards }) {
  const add = async (form) => setCards(await call("POST", "/cards", { title: form.get("title") }));

  return (
    <main>
      <h1>Board</h1>
      <form action={add}>
        <label>Title <input name="title" required /></label>
        <button>Add</button>
      </form>
      <div className="columns">
        {Object.entries(COLUMNS).map(([column, name]) => (
          <section key={column} id={column}>
            <h2>{name}</h2>
            {cards.filter((card) => card.column === column).map((card) => (
              <article key={card.id}>{card.title}</article>
            ))}
          </section>
        ))}
      </div>
    </main>
  );
}
