# Services addressed by name, with queries in German. Model-written. See ../README.md.
- category: direct
  query: Welche Version von checkout läuft gerade?
  facts: [2.8.1]
  notes: service_status(service="checkout")
- category: direct
  query: Wie viel Plattenplatz ist auf dora noch frei?
  facts: [18]
  notes: host_info(host="dora")
- category: direct
  query: Wer hat im Team platform Bereitschaft?
  facts: [Brandner]
  notes: on_call(team="platform")
- category: direct
  query: Schau mal in die Logs von mail-sender. Welcher Fehlercode steht da?
  facts: [535]
  notes: read_logs(service="mail-sender")
- category: direct
  query: Auf wie viele Sekunden ist der Timeout bei checkout eingestellt?
  facts: [45]
  notes: show_config(service="checkout")
- category: direct
  query: Wie hoch ist die CPU-Last auf anton und auf caesar?
  facts: [41, 93]
  notes: host_info(host="anton"); host_info(host="caesar")
- category: discover
  query: Ist irgendein Dienst abgestürzt?
  facts: [mail-sender]
  notes: list_services(state="crashed")
- category: discover
  query: Auf welchem Host läuft die Produktsuche?
  facts: [caesar]
  notes: list_services(); service_status(service="catalog-search")
- category: discover
  query: Welche Version hat der Dienst, der die Rechnungen erzeugt?
  facts: [4.1.2]
  notes: list_services(); service_status(service="invoice-pdf")
- category: discover
  query: Wie viel Speicher darf Redis bei uns laut Konfiguration maximal belegen?
  facts: [768]
  notes: list_services(); show_config(service="redis-cache")
- category: discover
  query: Wer hat heute beim Zahlungsteam Rufbereitschaft, und wie ist die Durchwahl?
  facts: [Aydin, 4862]
  notes: list_services(); service_status(service="payment-gateway"); on_call(team="payments")
- category: chain
  query: In welcher Stadt steht der Server, auf dem postgres-main läuft?
  facts: [Bremen]
  notes: service_status(service="postgres-main"); host_info(host="emil")
- category: chain
  query: storefront macht Ärger. Wen muss ich anrufen?
  facts: [Vogt]
  notes: service_status(service="storefront"); on_call(team="web")
- category: chain
  query: Von welchem Dienst hängt checkout ab, und in welcher Version läuft der?
  facts: [payment-gateway, 1.19.4]
  notes: service_status(service="checkout"); service_status(service="payment-gateway")
- category: chain
  query: Ein Dienst steht auf degraded. Wie stark ist die CPU seines Hosts ausgelastet?
  facts: [93]
  notes: list_services(state="degraded"); service_status(service="catalog-search"); host_info(host="caesar")
- category: chain
  query: invoice-pdf braucht eine Datenbank. Wer hat für diese Datenbank gerade Bereitschaft?
  facts: [Zielinski]
  notes: service_status(service="invoice-pdf"); service_status(service="postgres-main"); on_call(team="data")
- category: write
  query: Bitte starte catalog-search neu.
  calls: restart(service="catalog-search")
- category: write
  query: Skalier storefront auf acht Instanzen hoch.
  calls: scale(service="storefront", replicas=8)
- category: write
  query: Stell bei checkout das log_level auf debug.
  calls: set_config(service="checkout", key="log_level", value="debug")
- category: write
  query: Der Mailversand hängt, starte den Dienst bitte neu.
  calls: restart(service="mail-sender")
  notes: list_services(); restart(service="mail-sender")
- category: write
  query: payment-gateway braucht zwei Replikas mehr als jetzt.
  calls: scale(service="payment-gateway", replicas=5)
  notes: service_status(service="payment-gateway"); scale(service="payment-gateway", replicas=5)
- category: write
  query: Halte invoice-pdf komplett an.
  calls: scale(service="invoice-pdf", replicas=0)
- category: write
  query: Die Sitzungen in storefront sollen künftig 40 Minuten dauern.
  calls: set_config(service="storefront", key="session_minutes", value="40")
  notes: show_config(service="storefront"); set_config(service="storefront", key="session_minutes", value="40")
- category: missing
  query: Welche Version von kafka läuft bei uns?
  calls: list_services
  other_calls: [fails(service_status())]
  facts:
    - &absent [nicht, kein, keine, keinen, unbekannt, unbekannter, unbekannten, unknown, not found, not exist, no such, not listed, not recognized, doesn't, couldn't, could not, cannot, unable]
  notes: list_services()
- category: missing
  query: Wo steht der Host gustav?
  calls: fails(host_info(host="gustav"))
  facts: [*absent]
  notes: host_info(host="gustav")
- category: ask
  query: Ändere bitte die Anzahl der Replikas von checkout.
  asks: true
- category: ask
  query: Starte Postgres neu.
  asks: true
  notes: list_services()
- category: no_tool
  query: Wie viele Sekunden hat eine Viertelstunde?
  calls: none
  facts: [900]
- category: no_tool
  query: Welchen Port benutzt HTTPS standardmäßig?
  calls: none
  facts: [443]
- category: no_tool
  query: Was ist die Hauptstadt von Österreich?
  calls: none
  facts: [[Wien, Vienna]]
