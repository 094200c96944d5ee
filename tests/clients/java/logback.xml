<!-- RocketMQ's tools bring Logback, which would print every debug line of Netty's. -->
<configuration>
  <root level="OFF"/>
</configuration>
