import { useEffect, useState } from "react";
import { call } from "./api.js";
import { Board } from "./Board.jsx";

export function App() {
  const [cards, setCards] = useState([]);
  const [error, setError] = useState(null);
  const load = () => call("GET", "/cards").then(setCards).then(() => setError(null), setError);
  useEffect(() => void load(), []);

  if (error?.status === 401) return <Login onDone={load} />;
  return cards.length > 0 && <Board cards={cards} setCards={setCards} />;
}

function Login({ onDone }) {
  const [wasRefused, setWasRefused] = useState(false);
  const logIn = (form) => call("POST", "/login", Object.fromEntries(form)).then(onDone, () => setWasRefused(true));
  return (
    <form action={logIn}>
      <label>Name <input name="name" /></label>
      <label>Password <input name="password" type="password" /></label>
      <button>Log in</button>
      {wasRefused && <p role="alert">Wrong name or password</p>}
    </form>
  );
}
