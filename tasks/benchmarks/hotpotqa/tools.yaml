wikipedia_search:
  docstring: Searches English Wikipedia. Each hit is one line, with the page's title and its first two sentences.
  arguments:
    - { name: query, type: string, required: true, description: The words to search for. }
    - { name: top_k, type: integer, required: false, description: "How many hits to return: 3 by default, 10 at most." }

wikipedia_page:
  docstring: Returns the first 4,000 characters of one Wikipedia page, as plain text.
  arguments:
    - { name: title, type: string, required: true, description: "The page's exact title, as a search gives it." }
